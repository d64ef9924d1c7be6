layer(settings USES patterns WRAPS nlohmann_json::nlohmann_json)
