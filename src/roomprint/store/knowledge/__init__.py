"""What a site's model is fitted on."""
