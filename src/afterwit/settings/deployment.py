from afterwit.settings.section import Section


class DeploymentSettings(Section):
    """Settings of a deployment."""
