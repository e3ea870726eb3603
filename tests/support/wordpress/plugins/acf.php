<?php
// Plugin Name: Stand-in for ACF
// It behaves as ACF 6.8.1 was seen to: a group's fields are in the API only if it has show_in_rest.
function acf_add_local_field_group($group)
{
    $types = $group['show_in_rest'] ? array_column($group['location'][0], 'value') : [];
    $fields = array_column($group['fields'], 'type', 'name');
    add_action('rest_api_init', fn () => register_rest_field($types, 'acf', [
        'get_callback' => function ($post) use ($fields) {
            foreach ($fields as $name => $type) {
                $value = get_post_meta($post['id'], $name, true);
                $values[$name] = $type === 'true_false' ? (bool) $value : $value;
            }
            return $values;
        },
        'update_callback' => function ($values, $post) use ($fields) {
            foreach (array_intersect_key($values, $fields) as $name => $value) {
                update_post_meta($post->ID, $name, wp_slash($value ?? ''));
            }
        },
    ]));
}

add_action('init', fn () => do_action('acf/init'));
