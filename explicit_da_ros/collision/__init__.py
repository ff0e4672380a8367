"""Collision prediction from camera frames (Akhauri et al.)."""
