#include "model/fabric_map.hpp"
