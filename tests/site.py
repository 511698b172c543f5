"""A loopback web server with files, pages, redirects and downloads that break."""

import mimetypes
from http.server import BaseHTTPRequestHandler

from tests.loopback import LoopbackServer


class FakeSite(LoopbackServer):
    def __init__(self):
        self._routes = {}
        site = self

        class SiteHandler(BaseHTTPRequestHandler):
            def do_GET(self):
                site.requests.append(self.path)
                status, headers, body = site._routes.get(self.path.partition("?")[0], (404, {}, b""))
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        super().__init__(SiteHandler)

    def handle_error(self, *_):
        """Ignore clients that disconnect."""

    def serve(self, path, body, kind=None, *, cut_at=None, sized=True):
        """With `cut_at`, Content-Length is the full size but only that many bytes are sent."""
        body = body.encode() if isinstance(body, str) else body
        headers = {"Content-Type": kind or mimetypes.guess_type(path)[0] or "application/octet-stream"}
        self._routes[path] = 200, headers | ({"Content-Length": len(body)} if sized else {}), body[:cut_at]
        return self.url + path

    def add_redirect(self, path, target):
        self._routes[path] = 302, {"Location": target, "Content-Length": 0}, b""
        return self.url + path

    def add_playlist(self, *urls):
        """A video podcast's feed, which is a playlist that yt-dlp reads on any host."""
        items = (f'<item><title>Part {n}</title><enclosure url="{url}"/></item>' for n, url in enumerate(urls, 1))
        feed = f'<?xml version="1.0"?><rss version="2.0"><channel><title>Talks</title>{"".join(items)}</channel></rss>'
        return self.serve("/feed", feed, "application/rss+xml")
