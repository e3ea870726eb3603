from newsroom.celery import app as app
