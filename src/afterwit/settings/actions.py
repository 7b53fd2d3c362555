from afterwit.settings.section import Section


class ActionSettings(Section):
    """Settings of the action loop."""
