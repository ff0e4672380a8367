"""Maps as lanes, and the matching of vehicles to them."""
