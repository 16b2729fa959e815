"""The solver keeps to the threads that it is given."""

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import fivecrowns_env as fc
from fivecrowns_env.exact.tree import PublicTree


def blas_threads(_root):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.parametrize("threads", [1, 2])
def test_blas_starts_no_threads_of_its_own(threads):
    tree = PublicTree(fc.Rules.preset("tiny", ranks=[4, 6], max_turns=1))
    with threadpool_limits(2, "blas"):
        assert set().union(*tree.for_each_root(blas_threads, threads)) <= {1}
