# Any Ruby can read this file. One that is too old for the next must still start.
begin
  require File.expand_path("../quota_watch_patches", __FILE__)
rescue StandardError, ScriptError
  # It still has the run's proxy.
end
