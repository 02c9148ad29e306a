//! Puts text from modules, logs and users into Markdown so that it stays text.

/// Text for one line, or one cell of a table. CommonMark lets any ASCII punctuation be escaped;
/// this escapes what could start markup there, and what GitHub turns into mentions and links.
pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if "\\`*_[]<>&|~#@$!".contains(character) {
            escaped.push('\\');
        }
        escaped.push(if character.is_control() {
            ' '
        } else {
            character
        });
    }
    escaped
}

/// A code block, with a fence that nothing in `text` can close. A control character is spelled out,
/// since reports are also read in terminals.
pub fn code_block(language: &str, text: &str) -> String {
    let spell = |character: char| match character.is_control() && !"\n\t".contains(character) {
        true => character.escape_default().to_string(),
        false => character.to_string(),
    };
    let text: String = text.chars().map(spell).collect();
    let longest = text
        .split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_in_a_name_stays_text() {
        assert_eq!(escape("<b>|[x](y)\n#1"), r"\<b\>\|\[x\](y) \#1");
        assert_eq!(
            code_block("", "```\n# title\n"),
            "````\n```\n# title\n````\n"
        );
    }
}
