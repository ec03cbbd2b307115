<?php
// Usage: client.php CLIENT KEY URL... Posts to each URL with curl, and prints the status or the error's number.
foreach (array_slice($argv, 3) as $url) {
    $request = curl_init($url);
    curl_setopt_array($request, [
        CURLOPT_HTTPHEADER => ["authorization: Bearer $argv[2]", "content-type: application/json"],
        CURLOPT_POSTFIELDS => '{"queries": ["shoes"]}',
        CURLOPT_RETURNTRANSFER => true,
    ]);
    echo curl_exec($request) === false ? "failed " . curl_errno($request) : curl_getinfo($request, CURLINFO_HTTP_CODE), "\n";
}
