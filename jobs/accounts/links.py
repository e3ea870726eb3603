"""The link by which a person chooses a password. It is signed, not stored, and works once."""

from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from jobs.accounts.models import User


def path_for(user: User) -> str:
    who = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("choose_password", args=[who, default_token_generator.make_token(user)])
