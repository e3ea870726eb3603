<?php
// Plugin Name: Shop
// What a team's developer adds: post types, taxonomies, meta, ACF fields and a shortcode.
add_action('init', function () {
    $open = ['public' => true, 'show_in_rest' => true];
    $supports = ['title', 'editor', 'excerpt', 'thumbnail', 'custom-fields'];
    register_post_type('mover', $open + ['rest_base' => 'movers', 'rewrite' => ['slug' => 'firms'], 'supports' => $supports, 'taxonomies' => ['category']]);
    register_post_type('guide', $open + ['rest_namespace' => 'shop/v1', 'hierarchical' => true]);
    register_post_type('badge', $open + ['supports' => ['title']]);
    register_taxonomy('area', 'mover', $open + ['rest_base' => 'areas', 'hierarchical' => true]);

    $meta = ['show_in_rest' => true, 'single' => true];
    register_post_meta('mover', 'price', $meta + ['type' => 'number']);
    register_post_meta('mover', 'motto', $meta + ['type' => 'string']);
    register_post_meta('mover', 'size', ['show_in_rest' => ['schema' => ['enum' => ['van', 'lorry', '']]], 'single' => true, 'type' => 'string']);
    register_post_meta('mover', 'phone', $meta + [
        'type' => 'string',
        'sanitize_callback' => fn ($value) => get_option('any_phone') ? $value : preg_replace('/\D/', '', $value),
    ]);
    add_shortcode('quote_form', fn ($given) => '<span class="quote">' . esc_html($given['to']) . '</span>');
});

add_action('acf/init', function () {
    foreach (['shown' => ['town' => 'text', 'insured' => 'true_false'], 'hidden' => ['margin' => 'text']] as $key => $fields) {
        acf_add_local_field_group([
            'key' => "group_$key",
            'title' => $key,
            'fields' => array_map(fn ($name) => ['key' => "field_$name", 'label' => $name, 'name' => $name, 'type' => $fields[$name]], array_keys($fields)),
            'location' => [[['param' => 'post_type', 'operator' => '==', 'value' => 'mover']]],
            'show_in_rest' => $key === 'shown',
        ]);
    }
});
