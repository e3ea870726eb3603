"""Loaded as a plugin, it adds the list that Django gives a model with no tuning at all."""

from django.contrib import admin
from django.urls import path

from config import urls
from jobs.models import Job

site = admin.AdminSite(name="stock")
site.register(
    Job,
    list_display=["id", "page", "pipeline", "state", "failure"],
    list_filter=["state", "pipeline", "failure__code"],
    search_fields=["page__title", "page__key", "page__path", "failure__message"],
)
urls.urlpatterns.insert(0, path("stock/", site.urls))
