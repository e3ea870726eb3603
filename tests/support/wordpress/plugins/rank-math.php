<?php
// Plugin Name: Stand-in for Rank Math
// It behaves as Rank Math 1.0.273 was seen to. One route writes its values, and none reads them.
define('RANK_MATH_VERSION', 'stand-in');

function rank_math_value($key)
{
    $value = is_singular() ? get_post_meta(get_queried_object_id(), "rank_math_$key", true) : '';
    return $key !== 'title' && $key !== 'description' ? $value : preg_replace('/%\w+%/', '(variable)', $value);
}

function rank_math_hides()
{
    return in_array('noindex', (array) rank_math_value('robots'), true);
}

add_action('rest_api_init', fn () => register_rest_route('rankmath/v1', 'updateMeta', [
    'methods' => 'POST',
    'permission_callback' => fn ($request) => current_user_can('edit_post', $request['objectID']),
    'callback' => function ($request) {
        foreach ($request['meta'] as $key => $value) {
            $value ? update_post_meta($request['objectID'], $key, $value) : delete_post_meta($request['objectID'], $key);
        }
        return ['slug' => true, 'schemas' => []];
    },
]));
remove_action('wp_head', 'rel_canonical');
add_filter('pre_get_document_title', fn ($title) => is_singular()
    ? esc_html(rank_math_value('title') ?: get_queried_object()->post_title . ' - ' . get_bloginfo('name'))
    : $title, 15);
add_filter('wp_robots', fn ($rules) => rank_math_value('robots')
    ? array_fill_keys(rank_math_value('robots'), true)
    : $rules);
add_action('wp_head', function () {
    if (!is_singular()) {
        return;
    }
    $post = get_queried_object();
    $made = $post->post_excerpt ?: wp_trim_words($post->post_content, 20, '');
    printf('<meta name="description" content="%s"/>', esc_attr(rank_math_value('description') ?: $made));
    if (!rank_math_hides()) {
        printf('<link rel="canonical" href="%s" />', esc_url(rank_math_value('canonical_url') ?: get_permalink()));
    }
});
