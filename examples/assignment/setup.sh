#!/usr/bin/env bash
set -euo pipefail

apt-get update
apt-get install -y libseccomp2 python3-venv

# The image's own Python may be older than 3.11.
python3 -m venv /opt/uv
/opt/uv/bin/pip install uv
UV_PYTHON_INSTALL_DIR=/opt/python /opt/uv/bin/uv venv --python 3.12 /opt/grader
/opt/uv/bin/uv pip install --compile-bytecode --python /opt/grader /autograder/source/*.whl

# Every submission is marked on the deals of this seed.
/opt/grader/bin/python -c "import secrets; print(secrets.randbits(53))" > /autograder/source/seed

# Compile now, and not once for each submission.
install -d -o nobody /opt/grader-home
cd /opt/grader-home
runuser -u nobody -- env HOME=/opt/grader-home /opt/grader/bin/fivecrowns \
    check expert --against greedy --marks "random=0,greedy=60,expert=100"
