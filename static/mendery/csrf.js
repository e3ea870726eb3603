// Signing in from another tab replaces the token that this page was rendered with.
export const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1];
