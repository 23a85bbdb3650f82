/*
 * Moves the code that the running operator rarely or never uses behind the rest. The kernel maps code in large blocks,
 * so code that is mixed in with the operator's would count as its resident memory. Each pattern matches a part of a
 * mangled symbol name, in which a module is written as its length and its name. A wrong pattern changes no behaviour.
 */
SECTIONS {
  .text.cold : {
    *(.text.*15karmada_install3cli[0-9]* .text.*15karmada_install8registry* .text.*karmada_install..registry* .text.*bug_report*
      .text.*15karmada_install6backup* .text.*15karmada_install8manifest*
      .text.*clap_* .text.*indicatif* .text.*schemars* .text.*json_schema_props*
      .text.*kube_cel* .text.*3cel[0-9]* .text.*cel..* .text.*antlr* .text.*regex* .text.*aho_corasick*
      .text.*object_store* .text.*quick_xml* .text.*3age[0-9]* .text.*fluent* .text.*jsonpath* .text.*pest*
      .text.*2h2[0-9]* .text.*h2..*)
  }
} INSERT AFTER .text;
