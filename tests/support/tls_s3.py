"""moto's S3 server over TLS: `python tls_s3.py HOST PORT CERTIFICATE`.

Its own option shakes hands in the accepting thread, so one client that is cut off stalls all.
"""

import ssl
import sys

from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import run_simple


class LateHandshakes(ssl.SSLContext):
    def wrap_socket(self, sock, **options):
        return super().wrap_socket(sock, **options | {"do_handshake_on_connect": False})


if __name__ == "__main__":
    host, port, certificate = sys.argv[1:]
    (context := LateHandshakes(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate)
    application = DomainDispatcherApplication(create_backend_app)
    run_simple(host, int(port), application, threaded=True, ssl_context=context)
