// Tells the server the reader's time zone. The sign-in page runs this too, so the first page after it has the zone.
document.cookie = `kq_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;
