<?php
/**
 * Plugin Name: Mendery
 * Description: Lets Mendery set SEO fields, and refuses its updates to a post that has just been edited here.
 * Version: 1.0
 * Requires at least: 6.1
 * Requires PHP: 7.4
 */

namespace Mendery;

defined('ABSPATH') || exit;

const VERSION = '1.0';

// Where each SEO plugin keeps the four values. With none, they are this plugin's own.
const KEYS = [
    'yoast' => [
        'seo_title' => '_yoast_wpseo_title',
        'description' => '_yoast_wpseo_metadesc',
        'canonical' => '_yoast_wpseo_canonical',
        'robots' => '_yoast_wpseo_meta-robots-noindex',
    ],
    'rank_math' => [
        'seo_title' => 'rank_math_title',
        'description' => 'rank_math_description',
        'canonical' => 'rank_math_canonical_url',
        'robots' => 'rank_math_robots',
    ],
    'none' => [
        'seo_title' => '_mendery_title',
        'description' => '_mendery_description',
        'canonical' => '_mendery_canonical',
        'robots' => '_mendery_noindex',
    ],
    'other' => [],
];

// Beside one of these, tags of our own would be printed twice.
const OTHER_SEO_PLUGINS = ['SEOPRESS_VERSION', 'AIOSEO_VERSION', 'THE_SEO_FRAMEWORK_VERSION', 'SLIM_SEO_VER'];

function seo_plugin(): string
{
    if (defined('WPSEO_VERSION')) {
        return 'yoast';
    }
    if (defined('RANK_MATH_VERSION')) {
        return 'rank_math';
    }
    return array_filter(OTHER_SEO_PLUGINS, 'defined') ? 'other' : 'none';
}

// SEO plugins keep noindex and canonicals from authors, and so does this one.
function may_manage(int $id): bool
{
    $type = get_post_type_object(get_post_type($id));
    return $type && current_user_can('edit_post', $id) && current_user_can($type->cap->edit_others_posts);
}

function seo_of(int $id): array
{
    $values = array_map(fn ($key) => get_post_meta($id, $key, true), KEYS[seo_plugin()]);
    if ($values) {
        $values['robots'] = array_intersect((array) $values['robots'], ['1', 'noindex']) ? 'noindex' : '';
    }
    return $values;
}

function save_seo(int $id, array $values): void
{
    foreach (array_intersect_key(KEYS[seo_plugin()], $values) as $name => $key) {
        $value = $name === 'canonical' ? esc_url_raw($values[$name]) : sanitize_text_field($values[$name]);
        if ($key === 'rank_math_robots') {
            $others = array_diff(array_filter((array) get_post_meta($id, $key, true)), ['index', 'noindex']);
            $value = $value || $others ? array_merge([$value ? 'noindex' : 'index'], $others) : '';
        } elseif ($name === 'robots') {
            $value = $value ? '1' : '';
        }
        $value === '' ? delete_post_meta($id, $key) : update_post_meta($id, $key, wp_slash($value));
    }
}

// A digest of the post, its terms and its meta. The lock changes whenever someone has it open.
function version_of(int $id): string
{
    $post = get_post($id);
    $terms = wp_get_object_terms($id, get_object_taxonomies($post), ['fields' => 'tt_ids']);
    $meta = array_diff_key(get_post_meta($id), array_flip(['_edit_lock', '_pingme', '_encloseme']));
    ksort($meta);
    return md5(serialize([array_diff_key($post->to_array(), ['comment_count' => 0]), $terms, $meta]));
}

function describe_site(): array
{
    global $wp_rewrite;
    $site = ['authorization' => isset($_SERVER['PHP_AUTH_USER'])];
    if (!current_user_can('edit_others_posts')) {
        return $site;
    }
    $site += ['version' => VERSION, 'seo' => seo_plugin(), 'permalinks' => new \stdClass()];
    foreach ($wp_rewrite->using_permalinks() ? get_post_types(['show_in_rest' => true]) : [] as $type) {
        $own = ['post' => $wp_rewrite->permalink_structure, 'page' => $wp_rewrite->get_page_permastruct()];
        if ($structure = $own[$type] ?? $wp_rewrite->get_extra_permastruct($type)) {
            $structure = str_replace("%$type%", '%postname%', $structure);
            $site['permalinks']->$type = home_url(user_trailingslashit($structure));
        }
    }
    return $site;
}

add_action('rest_api_init', function () {
    register_rest_route('mendery/v1', 'site', [
        'callback' => fn () => describe_site(),
        'permission_callback' => '__return_true',
    ]);
    register_rest_field(array_diff(get_post_types(['show_in_rest' => true]), ['attachment']), 'mendery', [
        'schema' => [
            'type' => ['object', 'null'],
            'context' => ['edit'],
            'properties' => [
                'version' => ['type' => 'string'],
                'seo' => ['type' => 'object', 'additionalProperties' => ['type' => 'string']],
            ],
        ],
        'get_callback' => fn ($post) => may_manage((int) ($post['id'] ?? 0))
            ? ['version' => version_of($post['id']), 'seo' => (object) seo_of($post['id'])]
            : null,
        'update_callback' => function ($sent, $post) {
            if (may_manage($post->ID)) {
                save_seo($post->ID, $sent['seo'] ?? []);
            }
        },
    ]);
});

// An update that names a version runs whole or not at all, with the post's row locked. So an edit
// made here either comes first and refuses the update, or waits and lands on top of it.
add_filter('rest_dispatch_request', function ($result, $request, $route, $handler) {
    global $wpdb;
    $id = (int) ($request->get_url_params()['id'] ?? 0);
    $version = $request->get_json_params()['mendery']['version'] ?? '';
    if ($result !== null || !$version || !$id || !may_manage($id)) {
        return $result;
    }
    $wpdb->query('START TRANSACTION');
    $wpdb->query($wpdb->prepare("SELECT ID FROM $wpdb->posts WHERE ID = %d FOR UPDATE", $id));
    clean_post_cache($id);
    $result = version_of($id) === $version
        ? call_user_func($handler['callback'], $request)
        : new \WP_Error('mendery_edited', 'The post has changed since it was read.', ['status' => 412]);
    $wpdb->query(is_wp_error($result) ? 'ROLLBACK' : 'COMMIT');
    clean_post_cache($id);
    return $result;
}, 10, 4);

// The tags, for a site that has no SEO plugin.

function own_value(string $name): string
{
    $id = is_singular() && seo_plugin() === 'none' ? get_queried_object_id() : 0;
    return $id ? seo_of($id)[$name] : '';
}

add_filter('pre_get_document_title', fn ($title) => esc_html(own_value('seo_title')) ?: $title);
add_filter('get_canonical_url', fn ($url) => own_value('canonical') ?: $url);
add_filter('wp_robots', fn ($rules) => own_value('robots') ? wp_robots_no_robots($rules) : $rules);
add_action('wp_head', function () {
    if ($description = own_value('description')) {
        printf('<meta name="description" content="%s">' . "\n", esc_attr($description));
    }
}, 1);

// WordPress's own sitemap leaves out what says noindex, or names another page as the original.
add_filter('wp_sitemaps_posts_query_args', function ($query) {
    $query['mendery_indexable'] = (bool) KEYS[seo_plugin()];
    return $query;
});
add_filter('posts_where', function ($where, $query) {
    global $wpdb;
    if (!$query->get('mendery_indexable')) {
        return $where;
    }
    $keys = KEYS[seo_plugin()];
    return $where . $wpdb->prepare(
        " AND $wpdb->posts.ID NOT IN (SELECT post_id FROM $wpdb->postmeta WHERE"
        . " (meta_key = %s AND (meta_value = '1' OR meta_value LIKE %s)) OR (meta_key = %s AND meta_value <> ''))",
        $keys['robots'],
        '%noindex%',
        $keys['canonical']
    );
}, 10, 2);
