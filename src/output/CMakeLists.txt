layer(output USES verdict WRAPS nlohmann_json::nlohmann_json)
