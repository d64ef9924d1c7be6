#!/bin/sh
# Turns Debian or Ubuntu into an image that runs the bundle. Both recipes call it.
#
#   set-up.sh BUNDLE.tar.gz
set -eu

# The verbs providers belong to the image, and ssh is for a Kubernetes MPIJob.
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
  ibverbs-providers librdmacm1 libibnetdisc5 libibmad5 libibumad3 openssh-client openssh-server
rm -rf /var/lib/apt/lists/*
# Host keys in an image would be known to everybody who can pull it.
rm -f /etc/ssh/ssh_host_*
mkdir -p /opt/fabricmark /run/sshd

tar -xzf "$1" -C /opt/fabricmark --strip-components 1 --no-same-owner
ln -s /opt/fabricmark/bin/fabricmark /usr/local/bin/fabricmark
fabricmark --version
