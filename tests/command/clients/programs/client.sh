# Usage: client.sh CLIENT KEY URL... Posts to each URL with curl or wget, and prints the status or the exit status.
client=$1 key="authorization: Bearer $2" body='{"queries": ["shoes"]}'
shift 2
for url; do
  case $client in
    curl) output=$(curl --silent --output /dev/null --dump-header - --header "$key" --data "$body" "$url") ;;
    wget) output=$(wget --tries 1 --server-response --quiet -O /dev/null --header "$key" --post-data "$body" "$url" 2>&1) ;;
  esac
  exited=$?
  # wget exits 8 for an error's status.
  case $exited in
    0 | 8) echo "$output" | awk '/HTTP\// { status = $2 } END { print status }' ;;
    *) echo "failed $exited" ;;
  esac
done
