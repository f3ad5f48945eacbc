"""The core of the shared suites, which `make test` runs on Docker, gVisor and a micro-VM too."""

CORE = {
    "test_audit_trail": ["every_step_is_recorded_in_order"],
    "test_copied_mounts": [
        "kinds_modes_and_times_cross_in_both_directions",
        "the_host_ends_up_as_if_the_commands_had_run_there",
        "a_move_needs_no_room_and_a_refused_copy_removes_nothing",
    ],
    "test_displays": ["a_data_frame_is_a_table_for_people_and_text_for_a_model"],
    "test_errors": [
        "an_error_has_its_type_message_and_line",
        "a_denial_names_its_target_and_rule_in_the_result_and_the_log",
    ],
    "test_files": [
        "host_and_guest_see_the_same_bytes",
        "sandboxes_share_no_files_and_reset_clears_them",
        "the_hosts_temporary_folder_is_not_the_guests",
        "the_standard_library_cannot_be_changed",
        "the_disk_limit_covers_the_sum_of_the_folders",
        "the_disk_limit_covers_both_folders_and_space_comes_back",
    ],
    "test_fork": ["a_fork_has_the_variables_and_files_and_goes_its_own_way"],
    "test_lifetime": ["a_memory_bomb_harms_neither_the_host_nor_a_neighbour"],
    "test_limits": ["the_host_environment_is_hidden_and_stated_variables_are_set"],
    "test_monitor": [
        "figures_reach_the_result_the_owner_and_the_log",
        "system_calls_are_counted_by_kind",
        "a_storm_of_failing_calls_is_killed",
    ],
    "test_mounts": [
        "a_mount_is_read_only_unless_stated",
        "a_prompt_is_written_under_a_policy_with_mounts",
        "changes_reach_the_host_the_result_and_the_log",
        "the_guest_sees_what_the_host_changes",
        "a_mounted_policy_and_log_are_safe_from_the_guest",
    ],
    "test_ordinary_programs": ["git"],
    "test_processes": ["a_process_is_written_to_read_from_and_waited_for"],
    "test_shell_tools": ["a_result_is_json", "an_uncaught_denial_is_denied"],
    "test_timeouts": ["a_stuck_tool_is_listed_as_uncertain", "closing_ends_a_run_in_progress"],
    "test_tools": ["sync_async_and_closure_tools_run_on_the_host"],
    "test_clients": ["one_host_port_is_granted_and_the_rest_of_the_loopback_is_the_guests"],
    "test_network_rules": [
        "nothing_is_allowed_by_default",
        "a_secret_goes_only_to_its_host_over_tls",
    ],
}


def is_core(item):
    name = item.originalname.removeprefix("test_")
    given = item.callspec.params if hasattr(item, "callspec") else {}
    # An emulated Node takes five seconds to start, so one test has to do for it.
    if (given.get("tier"), given.get("guest")) == ("microvm", "javascript"):
        return name == "sync_async_and_closure_tools_run_on_the_host"
    return name in CORE.get(item.path.stem, [])
