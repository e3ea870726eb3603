"""What people can ask for. Each action checks, changes and audits in one transaction.

Views, commands and the admin call these, and hold no rules of their own.
"""
