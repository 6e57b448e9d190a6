"""The CDK is a Node program, which its Python package starts on import."""

import os

from memspace_local.programs import node


def put_node_on_path() -> None:
    os.environ["PATH"] = os.pathsep.join([str(node().parent), *os.get_exec_path()])
