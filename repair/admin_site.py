from typing import Any

from django.apps import apps
from django.contrib import admin
from django.contrib.admin.apps import AdminConfig
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect


class EngineersAdminSite(admin.AdminSite):
    site_header = "Mendery admin"
    site_title = "Mendery admin"
    index_title = "Set-up and evidence"

    def login(self, request: HttpRequest, extra_context: object = None) -> HttpResponse:
        """Refuse the request.

        There is one place to sign in. Whoever gets here has done so, and is no engineer.
        """
        raise PermissionDenied("The admin is for engineers.")

    def password_change(self, request: HttpRequest, extra_context: object = None) -> Any:
        """Redirect to the console's form, which puts the change on the record."""
        return redirect("password")


class EngineersAdminConfig(AdminConfig):
    default = False
    default_site = "repair.admin_site.EngineersAdminSite"

    def ready(self) -> None:
        super().ready()
        # Roles are fixed, and are given on a user's own page.
        admin.site.unregister(apps.get_model("auth.Group"))
        # These would show a person's second factor, and change it off the record.
        for label in ("account", "mfa", "socialaccount"):
            models = apps.get_app_config(label).get_models()
            admin.site.unregister(list(filter(admin.site.is_registered, models)))
