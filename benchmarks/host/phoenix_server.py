"""`phoenix serve` without gRPC, whose port listens on every address and has no setting to turn it off."""

import functools
import sys

from phoenix.server.grpc_server import GrpcServer
from phoenix.server.main import main


def without_grpc(initialize):
    @functools.wraps(initialize)
    def initialize_disabled(*args, **options):
        initialize(*args, **options | {"disabled": True})

    return initialize_disabled


if __name__ == "__main__":
    GrpcServer.__init__ = without_grpc(GrpcServer.__init__)
    sys.argv = ["phoenix", "serve"]
    main()
