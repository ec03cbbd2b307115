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
      given, rest = args.first.respond_to?(:to_hash) ? [args.first.to_hash, args.drop(1)] : [{}, args]
      # IO.popen also takes an environment and options within the command's list.
      list = rest.first.is_a?(Array) ? rest.first : []
      given = list.first.to_hash.merge(given) if list.first.respond_to?(:to_hash)
      is_bare = [rest.last, list.last].any? { |options| options.is_a?(Hash) && options[:unsetenv_others] }
      env = CARRIED.merge(is_bare ? {} : ENV.to_h).merge(given)
      return args if env[RUN] != CARRIED[RUN] || rest.first == "-"

      rows(env, "_LOADERS").each do |name, ours, separator|
        others = presence(env[name].to_s.sub(separator + ours, ""))
        env[name] = [ours, others].compact.join(separator) unless env[name].to_s.start_with?(ours)
      end
      rows(env, "_LAUNCHERS").each do |folder, own_path|
        env["PATH"] = "#{folder}:#{env["PATH"]}" if env["PATH"].to_s.include?(own_path) && !env["PATH"].include?(folder)
      end
      swaps = rows(env, "_SWAPS").map do |name, ours, own, beside_proxy, bare|
        presence(own) && !presence(env[name]) ? [name, bare, "", beside_proxy, bare] : [name, ours, own, beside_proxy, bare]
      end
      proxies = swaps.select { |name, _| %w[https_proxy all_proxy].include?(name.downcase) }
      names_proxy = proxies.any? { |name, ours, own| !["", ours, own].include?(env[name].to_s) }
      (names_proxy ? swaps - proxies : swaps).each do |name, ours, own, beside_proxy|
        env[name] = presence(ours) if ["", own, beside_proxy].include?(env[name].to_s)
      end
      [env.merge("#{RUN}_SWAPS" => swaps.map { |swap| swap.join("\t") }.join("\n")), *rest]
    end

    def stand_in(host, port)
      row = HOSTS.find { |name, watched, address| watched == port.to_s && [name, address].include?(host.to_s.downcase) }
      row && row.last
    end

    def redirected(host, port)
      return RUN_PORT if stand_in(host, port)

      [(HOSTS.find { |row| row.last == host } || [host]).first, port]
    end

    def by_name(args)
      args.size < 2 ? args : redirected(*args.first(2)) + args.drop(2)
    end

    def by_address((address, *rest))
      to = address.is_a?(String) ? Addrinfo.new(address) : address
      is_ours = to.respond_to?(:ipv4?) && to.ipv4? && HOSTS.any? { |row| row.last == to.ip_address }
      [is_ours ? Socket.sockaddr_in(*redirected(*to.ip_unpack).reverse) : address, *rest]
    end

    def for_look_up((host, *rest))
      [stand_in(host, 443) || host, *rest]
    end

    def with_trust((io, *rest))
      return [io, *rest] unless (io.remote_address.ip_unpack rescue nil) == RUN_PORT

      context = OpenSSL::SSL::SSLContext.new
      context.cert_store = OpenSSL::X509::Store.new.add_cert(OpenSSL::X509::Certificate.new(CARRIED["#{RUN}_AUTHORITY"]))
      context.verify_mode = OpenSSL::SSL::VERIFY_PEER
      [io, context]
    end

    # Has these methods called with the arguments that `change` makes of theirs. Each is replaced where it stands: a
    # program's alias of a prepended method would call itself, and a Ractor cannot call one that is made from a block.
    def change_arguments(owner, names, change)
      names.each do |name|
        redefine(owner, name, "#{original(name)}(*QuotaWatchGlue.#{change}(args), &block)")
      end
    end

    def original(name)
      "quota_watch_#{name == :` ? "backticks" : name}"
    end

    def redefine(owner, name, body)
      is_private = owner.private_method_defined?(name)
      is_done = owner.private_instance_methods(false).include?(original(name).to_sym)
      return if is_done || !(is_private || owner.method_defined?(name))

      owner.class_eval <<~RUBY
        alias_method :#{original(name)}, :#{name}
        private :#{original(name)}
        def #{name}(*args, &block)
          #{body}
        end
        ruby2_keywords :#{name} if respond_to?(:ruby2_keywords, true)
        #{is_private ? "private" : "public"} :#{name}
      RUBY
    end

    def watch_children
      change_arguments(Process.singleton_class, %i[spawn exec], :for_child)
      change_arguments(IO.singleton_class, %i[popen], :for_child)
      [Kernel, Kernel.singleton_class].each do |owner|
        change_arguments(owner, %i[system spawn exec], :for_child)
        redefine(owner, :`, "IO.send(:#{original(:popen)}, *QuotaWatchGlue.for_child(args)) { |output| output.read }")
      end
    end

    def redirect_connections
      require "socket"
      change_arguments(TCPSocket, %i[initialize], :by_name)
      change_arguments(Socket.singleton_class, %i[tcp], :by_name)
      change_arguments(Socket, %i[connect connect_nonblock], :by_address)
    end

    # These are gems, whose version is the program's to choose. So each is patched when the program loads it.
    def patch_when_loaded
      patches = { "OpenSSL::SSL::SSLSocket" => [%i[initialize], :with_trust], "Resolv" => [%i[each_address], :for_look_up] }
      name_of = Module.instance_method(:name)
      TracePoint.new(:end) do |point|
        patch = patches[name_of.bind(point.self).call]
        change_arguments(point.self, *patch) if patch
      end.enable
    end
  end

  HOSTS = rows(CARRIED, "_HOSTS")
  RUN_PORT = ["127.0.0.1", CARRIED["#{RUN}_PORT"].to_i]

  [CARRIED, HOSTS, RUN_PORT].each { |constant| Ractor.make_shareable(constant) } if defined?(Ractor)
  if presence(CARRIED[RUN])
    redirect_connections
    patch_when_loaded
    watch_children
    hide_swaps
  end
end
