#!/bin/sh
# Sends one region's EC2 instances straight to an artifact, with no event bus:
#
#   0 * * * *  . ~/.memspace.env && cron.sh eu-west-1
#
# The environment has MEMSPACE_TOKEN, and ARTIFACT_URL: .../memory_spaces/{id}/artifacts/{id}.
# A request takes 6 MB at most. For more, put the output in the bucket and send an output_ref.
set -eu
region=$1

# The CLI fetches every page. If it fails, `set -e` stops here and nothing is sent.
instances=$(aws ec2 describe-instances --region "$region" --output json)

printf '{"partition": {"region": "%s"}, "output": %s}' "$region" "$instances" |
    curl --silent --show-error --fail-with-body --data-binary @- \
        --header "Authorization: Bearer $MEMSPACE_TOKEN" "$ARTIFACT_URL/sync"
