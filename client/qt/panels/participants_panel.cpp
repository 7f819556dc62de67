#include <QClipboard>
#include <QGuiApplication>
#include <QLineEdit>

#include "client/qt/panels/panels.hpp"

namespace gheart::viewer {
namespace {

void add_participant(Form& form, State& state, const v1::Room::Viewer& viewer) {
  const v1::Room& room = state.session.get_room();
  const bool is_local_viewer = viewer.id() == room.you();
  QStringList status_labels;
  if (is_local_viewer) status_labels << "you";
  status_labels << (viewer.id() == room.presenter() ? "presenting"
                    : viewer.following()            ? "following"
                                                    : "on their own");
  if (viewer.id() == room.controller()) status_labels << "in control";
  if (viewer.role() == v1::ROLE_VIEW) status_labels << "views only";
  form.add_heading(to_qstring(viewer.name()));
  form.add_note(status_labels.join(" · "));

  Connection& connection = state.connection;
  if (is_local_viewer && state.session.can_control() && !state.session.is_presenting())
    form.add_button("Present",
                    [&connection] { connection.send([](auto& message) { message.mutable_present(); }); });
  const bool can_transfer_control =
      state.session.can_steer() &&
      (state.session.is_owner() || room.controller().empty() || room.controller() == room.you());
  if (!can_transfer_control || viewer.id() == room.controller() || viewer.role() == v1::ROLE_VIEW) return;
  form.add_button(is_local_viewer ? "Take control" : "Give control", [&connection, id = viewer.id()] {
    connection.send([&](auto& message) { message.set_give_control(id); });
  });
}

void add_annotation(Form& form, State& state, const v1::Annotation& annotation) {
  form.add_note(to_qstring(annotation.text()));
  if (!state.session.can_control()) return;
  v1::Annotation removal;
  removal.set_id(annotation.id());
  form.add_button("Remove this note", [&state, removal] { state.tools.send_annotation(removal); });
}

void copy_new_link(State& state, QObject* context, v1::Role role) {
  v1::ShareRequest request;
  request.set_session(state.session.get_id());
  request.set_command_id(generate_random_key());
  request.mutable_create()->set_role(role);
  request.mutable_create()->set_scan(state.session.is_image());
  state.connection.send_request(request, context, [&connection = state.connection](const v1::Reply& reply) {
    for (const v1::Link& link : reply.links().links())
      if (!link.token().empty())
        QGuiApplication::clipboard()->setText(
            connection.get_link().format_with_token(to_qstring(link.token())));
    Q_EMIT connection.notification_raised(
        "The link is on the clipboard. It opens in a browser or in this viewer.", false);
  });
}

void build_participants_panel(Form& form, State& state) {
  if (state.connection.get_description().user().empty()) {
    auto* name_input = new QLineEdit(to_qstring(state.session.get_local_viewer().name()));
    name_input->setMaxLength(26);
    QObject::connect(name_input, &QLineEdit::editingFinished, name_input, [name_input, &state] {
      if (name_input->isModified()) state.navigation.set_viewer_name(name_input->text());
    });
    form.add_row("Your name", {}, name_input);
  }
  for (const v1::Room::Viewer& viewer : state.session.get_room().viewers())
    add_participant(form, state, viewer);
  const auto& annotations = state.session.get_room().annotations();
  if (!annotations.empty()) form.add_heading("Notes");
  for (const v1::Annotation& annotation : annotations) add_annotation(form, state, annotation);
  if (!state.session.is_owner()) return;
  form.add_heading("Invite");
  form.add_note(state.session.is_image() ? "A link lasts a day. Whoever has it sees this scan."
                                         : "A link lasts a day, and opens only this session.");
  form.add_button("Copy a link to view", [&] { copy_new_link(state, &form, v1::ROLE_VIEW); });
  form.add_button("Copy a link to view and control", [&] { copy_new_link(state, &form, v1::ROLE_CONTROL); });
}

}  // namespace

Form* make_participants_panel(State& state) {
  auto* form = new Form;
  state.observe_changes(form, [form, &state] {
    const v1::Room& room = state.session.get_room();
    std::string layout_key = room.session().id() + room.presenter() + '/' + room.controller();
    for (const v1::Room::Viewer& viewer : room.viewers()) layout_key += viewer.ShortDebugString();
    for (const v1::Annotation& annotation : room.annotations()) layout_key += annotation.ShortDebugString();
    form->refresh_controls(to_qstring(layout_key), [&] {
      if (!state.session.get_id().empty()) build_participants_panel(*form, state);
    });
  });
  return form;
}

}  // namespace gheart::viewer
