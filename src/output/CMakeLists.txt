layer(output USES verdict discovery WRAPS nlohmann_json::nlohmann_json)
