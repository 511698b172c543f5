"""Multi-object tracking of people, animals and vehicles."""
