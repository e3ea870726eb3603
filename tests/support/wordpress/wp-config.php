<?php
// The test server's settings. It makes no request of its own, and sends no mail.
define('DB_NAME', 'site');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:' . dirname(__DIR__) . '/database.sock');
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', getenv('SITE_URL'));
define('WP_SITEURL', WP_HOME);
define('WP_ENVIRONMENT_TYPE', 'local');
define('DISABLE_WP_CRON', true);
define('WP_HTTP_BLOCK_EXTERNAL', true);
$table_prefix = 'wp_';

require_once __DIR__ . '/wp-includes/plugin.php';
add_filter('pre_http_request', fn () => new WP_Error('no_requests'));
add_filter('rank_math/sitemap/enable_caching', fn () => false);
add_filter('option_rank-math-options-sitemap', fn ($saved) => ['pt_mover_sitemap' => 'on'] + $saved);
add_filter('pre_wp_mail', fn () => true);
add_filter('pre_option_default_pingback_flag', fn () => '0');

require __DIR__ . '/wp-settings.php';
