//! Formulas over a row, such as `price * count > 100 & region = north`.
mod nodes;
mod parser;

pub use parser::parse;
use table::Value;

pub trait Formula {
    fn evaluate<'a>(&'a self, row: &[Value<'a>]) -> Value<'a>;

    fn holds(&self, row: &[Value]) -> bool {
        !matches!(self.evaluate(row), Value::Null | Value::Integer(0))
    }
}
