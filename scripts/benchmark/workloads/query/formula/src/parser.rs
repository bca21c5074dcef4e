//! Precedence climbing over words that blanks separate.
use crate::nodes::{Arithmetic, Both, Column, Comparison, Literal};
use crate::Formula;
use std::cmp::Ordering;
use table::Value;

/// The operators, from the loosest to the tightest.
const LEVELS: [&str; 4] = ["&", "<=>", "+-", "*/"];

fn join(operator: char, left: Box<dyn Formula>, right: Box<dyn Formula>) -> Box<dyn Formula> {
    match operator {
        '&' => Box::new(Both(left, right)),
        '<' => Box::new(Comparison(Ordering::Less, left, right)),
        '=' => Box::new(Comparison(Ordering::Equal, left, right)),
        '>' => Box::new(Comparison(Ordering::Greater, left, right)),
        _ => Box::new(Arithmetic(operator, left, right)),
    }
}

fn climb(words: &mut Vec<&'static str>, columns: &[&str], level: usize) -> Option<Box<dyn Formula>> {
    let Some(operators) = LEVELS.get(level) else {
        let word = words.pop()?;
        return Some(match columns.iter().position(|name| *name == word) {
            Some(index) => Box::new(Column(index)),
            None => Box::new(Literal(Value::parse(word))),
        });
    };
    let mut left = climb(words, columns, level + 1)?;
    while words.last().is_some_and(|word| operators.contains(word)) {
        let operator = words.pop()?.chars().next()?;
        left = join(operator, left, climb(words, columns, level + 1)?);
    }
    Some(left)
}

pub fn parse(text: &'static str, columns: &[&str]) -> Option<Box<dyn Formula>> {
    climb(&mut text.split_whitespace().rev().collect(), columns, 0)
}
