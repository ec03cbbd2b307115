# Loaded into each Ruby process of a quota-watch run. It leads connections to the watched hosts to the run's port, below
# every HTTP library, and keeps the process's children watched. variables.ts describes what it reads.
module QuotaWatchGlue
  RUN = "QUOTA_WATCH_RUN".freeze
  CARRIED = ENV.select { |name, _| name.start_with?(RUN) }

  class << self
    def rows(env, table)
      env[RUN + table].to_s.split("\n").map { |row| row.split("\t", -1) }
    end

    def presence(value)
      value unless value.to_s.empty?
    end

    def hide_swaps
      unchanged = rows(ENV, "_SWAPS").select { |name, ours| ENV[name].to_s == ours }
      unchanged.each { |name, _, own| ENV[name] = presence(own) }
      return unless %w[http_proxy https_proxy all_proxy].any? { |name| presence(ENV[name]) || presence(ENV[name.upcase]) }

      unchanged.each { |name, _, own, beside_proxy| ENV[name] = presence(beside_proxy) || presence(own) }
    end

    # Takes the arguments of spawn and its like, and gives them with an environment in front.
    def for_child(args)
      given, rest = args.first.is_a?(Hash) ? [args.first, args.drop(1)] : [{}, args]
      is_bare = rest.last.is_a?(Hash) && rest.last[:unsetenv_others]
      env = CARRIED.merge(is_bare ? {} : ENV.to_h).merge(given)
      return args if env[RUN] != CARRIED[RUN] || rest.first == "-"

      rows(env, "_LOADERS").each do |name, ours, separator|
        env[name] = [ours, presence(env[name])].compact.join(separator) unless env[name].to_s.include?(ours)
      end
      swaps = rows(env, "_SWAPS").map do |name, ours, own, beside_proxy, bare|
        ours, own = bare, "" if presence(own) && !presence(env[name])
        env[name] = presence(ours) if ["", own, beside_proxy].include?(env[name].to_s)
        [name, ours, own, beside_proxy, bare].join("\t")
      end
      [env.merge("#{RUN}_SWAPS" => swaps.join("\n")), *rest]
    end

    def stand_in(host, port)
      row = HOSTS.find { |name, watched, address| watched == port.to_s && [name, address].include?(host.to_s.downcase) }
      row && row.last
    end

    def redirected(host, port)
      return RUN_PORT if stand_in(host, port)

      [(HOSTS.find { |row| row.last == host } || [host]).first, port]
    end

    def context
      @context ||= OpenSSL::SSL::SSLContext.new.tap do |context|
        context.cert_store = OpenSSL::X509::Store.new.add_cert(OpenSSL::X509::Certificate.new(CARRIED["#{RUN}_AUTHORITY"]))
        context.verify_mode = OpenSSL::SSL::VERIFY_PEER
      end
    end

    # Has these methods called with the arguments that the block makes of theirs.
    def changing(*names, visibility: :public, &change)
      Module.new do
        names.each do |name|
          define_method(name) { |*args, &block| super(*change.call(args), &block) }
          ruby2_keywords(name) if respond_to?(:ruby2_keywords, true)
          send(visibility, name)
        end
      end
    end

    def watch_children
      Object.include(changing(:system, :spawn, :exec, visibility: :private) { |args| for_child(args) })
      Object.include(Module.new { private define_method(:`) { |command| IO.popen(command, &:read) } })
      Kernel.singleton_class.prepend(changing(:system, :spawn, :exec) { |args| for_child(args) })
      Process.singleton_class.prepend(changing(:spawn, :exec) { |args| for_child(args) })
      IO.singleton_class.prepend(changing(:popen) { |args| for_child(args) })
    end

    def redirect_connections
      require "socket"
      by_name = ->(args) { args.size < 2 ? args : redirected(*args.first(2)) + args.drop(2) }
      TCPSocket.prepend(changing(:initialize, &by_name))
      Socket.singleton_class.prepend(changing(:tcp, &by_name))
      Socket.prepend(changing(:connect, :connect_nonblock) do |(address, *rest)|
        to = address.is_a?(String) ? Addrinfo.new(address) : address
        is_ours = to.respond_to?(:ipv4?) && to.ipv4? && HOSTS.any? { |row| row.last == to.ip_address }
        [is_ours ? Socket.sockaddr_in(*redirected(*to.ip_unpack).reverse) : address, *rest]
      end)
    end

    # These are gems, whose version is the program's to choose. So each is patched when the program loads it.
    def patch_when_loaded
      trust = changing(:initialize) do |(io, *rest)|
        peer = (io.remote_address.ip_unpack rescue nil)
        peer == RUN_PORT ? [io, context] : [io, *rest]
      end
      look_up = changing(:each_address) { |(host, *rest)| [stand_in(host, 443) || host, *rest] }
      patches = { "OpenSSL::SSL::SSLSocket" => trust, "Resolv" => look_up }
      name_of = Module.instance_method(:name)
      TracePoint.new(:end) do |point|
        patch = patches[name_of.bind(point.self).call]
        point.self.prepend(patch) if patch
      end.enable
    end
  end

  HOSTS = rows(CARRIED, "_HOSTS")
  RUN_PORT = ["127.0.0.1", CARRIED["#{RUN}_PORT"].to_i].freeze

  begin
    if presence(CARRIED[RUN])
      redirect_connections
      patch_when_loaded
      watch_children
      hide_swaps
    end
  rescue StandardError, ScriptError
    # The program must start. It still has the run's proxy.
  end
end
