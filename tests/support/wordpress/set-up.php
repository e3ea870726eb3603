<?php
// Installs the site, and prints an application password for each account as JSON.
define('WP_INSTALLING', true);
$_SERVER['HTTP_HOST'] = '127.0.0.1';
require __DIR__ . '/wp-load.php';
require __DIR__ . '/wp-admin/includes/upgrade.php';

wp_install('Magazine', 'owner', 'owner@example.invalid', true);
update_option('permalink_structure', '/%postname%/');
update_option('rewrite_rules', '');
update_option('wp_page_for_privacy_policy', 0);
foreach (['editor', 'author', 'contributor'] as $role) {
    $account = ['user_login' => $role, 'user_pass' => wp_generate_password(), 'role' => $role];
    $made = WP_Application_Passwords::create_new_application_password(wp_insert_user($account), ['name' => 'Mendery']);
    $passwords[$role] = $made[0];
}
echo json_encode($passwords);
