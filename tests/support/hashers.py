from django.contrib.auth.hashers import PBKDF2PasswordHasher


class QuickHasher(PBKDF2PasswordHasher):
    """The product's algorithm, so that a real web process accepts the hash, with one round."""

    iterations = 1
