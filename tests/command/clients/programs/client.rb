# Usage: client.rb CLIENT KEY URL... Posts to each URL with that client, and prints the status or the error's class.
client, key, *urls = ARGV
HEADERS = { "authorization" => "Bearer #{key}", "content-type" => "application/json" }.freeze
BODY = '{"queries": ["shoes"]}'.freeze

def by_net_http(url, **options)
  require "net/http"
  uri = URI(url)
  Net::HTTP.start(uri.host, uri.port, use_ssl: true, **options) { |http| http.post(uri.path, BODY, HEADERS).code }
end

CLIENTS = {
  "Net::HTTP" => ->(url) { by_net_http(url) },
  "Net::HTTP with a private CA" => ->(url) { by_net_http(url, ca_file: "#{Dir.home}/private.pem") },
  "Net::HTTP with resolv-replace" => lambda do |url|
    require "resolv-replace"
    by_net_http(url)
  end,
  "Excon" => lambda do |url|
    require "excon"
    Excon.post(url, body: BODY, headers: HEADERS).status
  end
}.freeze

urls.each do |url|
  puts CLIENTS.fetch(client).call(url)
rescue StandardError => e
  puts e.class
end
