"""Open-vocabulary detection and recognition: OWL-ViT proposes regions, and SigLIP 2 scores crops against text."""
