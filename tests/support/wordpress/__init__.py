"""A real WordPress from Debian's packages, behind a proxy that can lose requests and replies."""

import json
import os
import shutil
import subprocess
import time
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import httpx

from jobs.connectors.wordpress import plugin
from tests.support.programs import need
from tests.support.servers import Server
from tests.support.waiting import PATIENCE
from tests.support.wordpress.proxy import Proxy

PASSWORD_ENV = "MENDERY_SECRET_WORDPRESS"
REAL_PLUGINS = {
    "yoast": "wordpress-seo/wp-seo.php",
    "rank-math": "seo-by-rank-math/rank-math.php",
    "acf": "acf/acf.php",
    "mendery": "mendery/mendery.php",
}
"""Each is used in the place of its stand-in, if the WordPress under test has it."""


class MariaDB(Server):
    """It listens on a socket file only."""

    def launch(self):
        options = ["--no-defaults", f"--datadir={self.folder}/data", "--innodb-log-file-size=4M"]
        options.append(f"--tmpdir={self.folder}")  # One that starts empties it for the others.
        server = need("mariadb")
        install = self.spawn("mariadb-install-db", *options, "--skip-test-db")
        assert install.wait() == 0, (self.folder / "log").read_text()
        unsafe = ["--skip-grant-tables", "--innodb-flush-log-at-trx-commit=0"]
        socket = f"--socket={self.folder}/database.sock"
        return self.spawn(server, *options, *unsafe, socket, "--skip-networking")

    def answers(self):
        return self.run("SELECT 1", check=False).returncode == 0

    def run(self, sql, check=True):
        client = ["mariadb", "--no-defaults", f"--socket={self.folder}/database.sock", "-N"]
        return subprocess.run(client, input=sql, capture_output=True, text=True, check=check)


class PHP(Server):
    def __init__(self, root, url):
        super().__init__()
        self.root, self.url = root, url

    def launch(self):
        serve = ["-S", f"127.0.0.1:{self.port}", "-t", self.root, self.root / "route.php"]
        return self.spawn(need("php"), "-d", "opcache.enable=1", *serve, SITE_URL=self.url)


class WordPress:
    def __enter__(self):
        source = need("wordpress")
        with ExitStack() as stack:
            self.database = stack.enter_context(MariaDB())
            self.proxy = stack.enter_context(Proxy())
            self.url, self.root = self.proxy.url, self.database.folder / "www"
            unused = shutil.ignore_patterns("wp-config.php", ".htaccess", "*.woff2", "*.ttf")
            shutil.copytree(source, self.root, ignore=unused, ignore_dangling_symlinks=False)
            for file in Path(__file__).parent.glob("*.php"):
                shutil.copy(file, self.root)
            plugins = self.root / "wp-content/plugins"
            shutil.copytree(Path(__file__).with_name("plugins"), plugins, dirs_exist_ok=True)
            ZipFile(BytesIO(plugin.as_zip())).extractall(plugins)
            (self.root / "wp-content").chmod(0o777)
            self.database.run("CREATE DATABASE site")
            server = PHP(self.root, self.url)
            self.passwords = json.loads(self._php("set-up.php"))
            self.proxy.upstream = stack.enter_context(server).port
            self.stack = stack.pop_all()
        self.person = httpx.Client(
            base_url=f"http://127.0.0.1:{server.port}",
            headers={"Host": self.url.removeprefix("http://")},
            auth=("editor", self.passwords["editor"]),
            timeout=PATIENCE,
        )
        return self

    def __exit__(self, *exception):
        self.stack.close()

    def _php(self, *arguments):
        env = os.environ | {"SITE_URL": self.url}
        return subprocess.check_output(
            [need("php"), *arguments], cwd=self.root, env=env, text=True, **self.database.user
        )

    def run(self, code):
        """Run PHP inside WordPress, as someone in its admin would."""
        load = "$_SERVER['HTTP_HOST'] = '127.0.0.1'; require 'wp-load.php';"
        return self._php("-r", f"{load} require_once 'wp-admin/includes/plugin.php'; {code}")

    def activate(self, *names):
        files = (REAL_PLUGINS.get(name, "") for name in names)
        chosen = [
            file if (self.root / "wp-content/plugins" / file).is_file() else f"{name}.php"
            for name, file in zip(names, files, strict=True)
        ]
        self.run(
            "update_option('rank_math_registration_skip', true);"
            f"activate_plugins({json.dumps(chosen)}); update_option('rewrite_rules', '');".replace(
                "\\/", "/"
            )
        )

    def set_meta(self, post, key, value):
        self.run(f"update_post_meta({post['id']}, '{key}', '{value}');")

    def reset(self):
        self.set_option("active_plugins", "a:0:{}")
        self.sql("DELETE FROM wp_options WHERE option_name IN ('quirk', 'any_phone')")
        self.set_option("timezone_string", "")
        self.proxy.reset()
        self.maintenance(on=False)
        self.set_option("blog_public", "1")
        self.set_option("permalink_structure", "/%postname%/")
        self.sql(
            "TRUNCATE wp_posts; TRUNCATE wp_postmeta; TRUNCATE wp_term_relationships;"
            "DELETE FROM wp_terms WHERE term_id > 1; DELETE FROM wp_term_taxonomy WHERE term_id > 1"
        )
        shutil.rmtree(self.root / "wp-content/uploads", ignore_errors=True)

    def site(self, **options):
        site = {"kind": "wordpress", "base_url": self.url, "username": "editor"}
        return site | {"password_env": PASSWORD_ENV, "settle_seconds": 0.0} | options

    def sql(self, statements):
        return self.database.run(f"USE site; {statements}").stdout

    def set_option(self, name, value):
        self.sql(
            f"REPLACE wp_options (option_name, option_value) VALUES ('{name}', '{value}');"
            "UPDATE wp_options SET option_value = '' WHERE option_name = 'rewrite_rules'"
        )

    def maintenance(self, *, on):
        flag = self.root / ".maintenance"
        flag.unlink(missing_ok=True)
        if on:
            flag.write_text(f"<?php $upgrading = {int(time.time())};")

    def fill(self, number):
        """Years of other people's posts, named old-1 and so on."""
        self.sql(
            "INSERT INTO wp_posts (post_author, post_date, post_date_gmt, post_title, post_name,"
            " post_content, post_excerpt, to_ping, pinged, post_content_filtered)"
            " SELECT 1, '2019-01-01', '2019-01-01', CONCAT('Old ', seq), CONCAT('old-', seq),"
            f" CONCAT('Story number ', seq), '', '', '', '' FROM seq_1_to_{number}"
        )

    # What a person does in WordPress itself. None of it goes through the proxy.

    def call(self, method, route, query=(), **values):
        params = {
            "rest_route": route if route[0] == "/" else f"/wp/v2/{route}",
            "context": "edit",
            **dict(query),
        }
        reply = self.person.request(method, "/", params=params, json=values or None)
        assert reply.is_success, reply.text
        return reply.json()

    def write(self, title, route="posts", **values):
        return self.call("POST", route, title=title, **{"status": "publish"} | values)

    def posts(self, route="posts"):
        everything = {"per_page": 100} | ({} if route == "media" else {"status": "any,trash"})
        return self.call("GET", route, everything)

    def post(self):
        [only] = self.posts()
        return only

    def visit(self, url):
        return self.person.get(url.removeprefix(self.url), auth=None)
