layer(signoff USES replay WRAPS nlohmann_json::nlohmann_json)
