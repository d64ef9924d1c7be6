layer(text USES base WRAPS nlohmann_json::nlohmann_json)
