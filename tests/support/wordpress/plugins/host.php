<?php
// Plugin Name: Host
// What hosts and security plugins do. The option "quirk" says which.
$quirk = get_option('quirk');
if ($quirk === 'strips the header') {
    unset($_SERVER['PHP_AUTH_USER'], $_SERVER['PHP_AUTH_PW'], $_SERVER['HTTP_AUTHORIZATION']);
} elseif ($quirk === 'no application passwords') {
    add_filter('wp_is_application_passwords_available', '__return_false');
} elseif ($quirk === 'no users') {
    add_filter('rest_endpoints', fn ($routes) => array_filter($routes, fn ($route) => strpos($route, '/wp/v2/users') !== 0, ARRAY_FILTER_USE_KEY));
} elseif ($quirk === 'notice' && isset($_GET['rest_route'])) {
    add_action('init', function () {
        echo "<br />\n<b>Deprecated</b>:  Using \${var} [] is deprecated in <b>theme.php</b> on line <b>3</b><br />\n";
        flush();
    });
} elseif ($quirk === 'challenge') {
    header('cf-mitigated: challenge', true, 403);
    exit('<title>Just a moment...</title>');
} elseif ($quirk === 'www') {
    header("Location: https://www.magazine.example{$_SERVER['REQUEST_URI']}", true, 301);
    exit;
}
