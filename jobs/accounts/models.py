from functools import cached_property

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.models import Group
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.utils import timezone

from jobs.accounts.roles import Ability, abilities_of


class Mail(models.TextChoices):
    """What a person can choose to get by email."""

    MENTIONS = "mentions", "Someone mentions me, or replies in a thread of mine"
    HANDED = "handed", "A job is handed to me, or I am made its owner"
    MINE = "mine", "A job that I own or sent on stops, or is sent back by a reviewer"
    TEAM = "team", "A job stops that is for one of my teams"
    MY_GATES = "my_gates", "A job reaches a gate that names me, or comes back to my review"
    REVIEWS = "reviews", "A job reaches any gate that I may decide"
    ALERTS = "alerts", "An alert is raised or clears"


class User(AbstractBaseUser):
    """A person. Roles decide everything, so there are no flags or permissions to get out of step.

    Users are deactivated, never deleted: the audit log points to them.
    """

    username = models.CharField(
        max_length=150, unique=True, validators=[UnicodeUsernameValidator()]
    )
    email = models.EmailField(blank=True)
    is_active = models.BooleanField("active", default=True)
    mail = models.JSONField(null=True, blank=True, help_text="Null until they have chosen.")
    second_factor_since = models.DateTimeField(null=True, blank=True, editable=False)
    date_joined = models.DateTimeField(default=timezone.now, editable=False)
    groups = models.ManyToManyField(Group, verbose_name="roles", related_name="users")

    objects = BaseUserManager["User"]()

    USERNAME_FIELD = "username"
    EMAIL_FIELD = "email"

    @cached_property
    def roles(self) -> list[str]:
        return sorted(group.name for group in self.groups.all())

    @property
    def abilities(self) -> frozenset[Ability]:
        return abilities_of(self.roles if self.is_active else ())

    @property
    def wanted_mail(self) -> list[str]:
        usual = [Mail.MENTIONS, Mail.HANDED, Mail.MINE, Mail.MY_GATES]
        if Ability.MANAGE in self.abilities:
            usual.append(Mail.ALERTS)
        return list(map(str, usual if self.mail is None else self.mail))

    # Django admin asks the three questions below.

    @property
    def is_staff(self) -> bool:
        return Ability.OPERATE in self.abilities

    def has_perm(self, perm: str, obj: object = None) -> bool:
        return self.is_staff

    def has_module_perms(self, app_label: str) -> bool:
        return self.is_staff


class Team(models.Model):
    """People to whom a rule can route failures."""

    name = models.SlugField(max_length=60, unique=True)
    members = models.ManyToManyField(User, related_name="teams", blank=True)

    def __str__(self) -> str:
        return self.name

    @property
    def definition(self) -> dict[str, list[str]]:
        return {"members": sorted(user.username for user in self.members.all())}


class Token(models.Model):
    """A user's token acts as they do. A pipeline's only reports on its tasks and collects them."""

    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="tokens")
    pipeline = models.SlugField(max_length=60, blank=True, db_default="", db_index=False)
    digest = models.CharField(max_length=64, unique=True)
    start = models.CharField(max_length=10, help_text="Its first characters, to tell it by.")
    created_at = models.DateTimeField(default=timezone.now)
    used_at = models.DateTimeField(null=True, blank=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"{self.start}… of {self.user or f'the pipeline {self.pipeline}'}"


class CacheEntry(models.Model):
    """A row of Django's database cache. As a model, it is migrated and backed up with the rest."""

    cache_key = models.CharField(max_length=255, primary_key=True)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.cache_key
