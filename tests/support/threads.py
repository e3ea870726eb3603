import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection


def at_once(*functions):
    """Release them together, each on its own connection. Return their results or exceptions."""
    barrier = threading.Barrier(len(functions))

    def run(function):
        try:
            barrier.wait()
            return function()
        except Exception as error:
            return error
        finally:
            connection.close()

    with ThreadPoolExecutor(len(functions)) as pool:
        return list(pool.map(run, functions))
