<?php
// Plugin Name: Stand-in for Yoast
// It behaves as Yoast 28.3 was seen to. Only the title and description of posts are in the API.
define('WPSEO_VERSION', 'stand-in');

function yoast_value($key)
{
    $value = is_singular() ? get_post_meta(get_queried_object_id(), "_yoast_wpseo_$key", true) : '';
    return preg_replace('/%%\w+%%/', '(variable)', $value);
}

add_action('init', function () {
    foreach (['title', 'metadesc'] as $key) {
        register_post_meta('post', "_yoast_wpseo_$key", [
            'show_in_rest' => true,
            'single' => true,
            'type' => 'string',
            'sanitize_callback' => 'sanitize_text_field',
            'auth_callback' => fn ($allowed, $key, $id) => current_user_can('edit_post', $id),
        ]);
    }
});
add_action('rest_api_init', fn () => register_rest_route('yoast/v1', 'get_head', [
    'callback' => '__return_empty_array',
    'permission_callback' => '__return_true',
]));
remove_action('wp_head', 'rel_canonical');
add_filter('pre_get_document_title', fn ($title) => esc_html(yoast_value('title')) ?: $title, 15);
add_filter('wp_robots', fn ($rules) => yoast_value('meta-robots-noindex') === '1' ? ['noindex' => true, 'follow' => true] : $rules);
add_action('wp_head', function () {
    if (yoast_value('metadesc')) {
        printf('<meta name="description" content="%s" />', esc_attr(yoast_value('metadesc')));
    }
    if (is_singular() && yoast_value('meta-robots-noindex') !== '1') {
        printf('<link rel="canonical" href="%s" />', esc_url(urldecode(yoast_value('canonical')) ?: get_permalink()));
    }
});
