//! The kinds of formula. Each calls its operands through `dyn`.
use crate::Formula;
use std::cmp::Ordering;
use table::Value;

pub struct Column(pub usize);
pub struct Literal(pub Value<'static>);
pub struct Arithmetic(pub char, pub Box<dyn Formula>, pub Box<dyn Formula>);
pub struct Comparison(pub Ordering, pub Box<dyn Formula>, pub Box<dyn Formula>);
pub struct Both(pub Box<dyn Formula>, pub Box<dyn Formula>);

impl Formula for Column {
    fn evaluate<'a>(&'a self, row: &[Value<'a>]) -> Value<'a> {
        row.get(self.0).copied().unwrap_or(Value::Null)
    }
}

impl Formula for Literal {
    fn evaluate<'a>(&'a self, _: &[Value<'a>]) -> Value<'a> {
        self.0
    }
}

fn of_integers(operator: char, left: i64, right: i64) -> Option<i64> {
    match operator {
        '+' => left.checked_add(right),
        '-' => left.checked_sub(right),
        '*' => left.checked_mul(right),
        _ => left.checked_div(right),
    }
}

fn of_reals(operator: char, left: Value, right: Value) -> Option<f64> {
    let (left, right) = (left.number()?, right.number()?);
    Some(match operator {
        '+' => left + right,
        '-' => left - right,
        '*' => left * right,
        _ => left / right,
    })
}

impl Formula for Arithmetic {
    fn evaluate<'a>(&'a self, row: &[Value<'a>]) -> Value<'a> {
        let left = self.1.evaluate(row);
        let right = self.2.evaluate(row);
        let result = match (left, right) {
            (Value::Integer(a), Value::Integer(b)) => of_integers(self.0, a, b).map(Value::Integer),
            _ => of_reals(self.0, left, right).map(Value::Real),
        };
        result.unwrap_or(Value::Null)
    }
}

impl Formula for Comparison {
    fn evaluate<'a>(&'a self, row: &[Value<'a>]) -> Value<'a> {
        let left = self.1.evaluate(row);
        let right = self.2.evaluate(row);
        let order = match (left, right) {
            (Value::Integer(a), Value::Integer(b)) => Some(a.cmp(&b)),
            (Value::Text(a), Value::Text(b)) => Some(a.cmp(b)),
            _ => left.number().zip(right.number()).and_then(|(a, b)| a.partial_cmp(&b)),
        };
        order.map_or(Value::Null, |order| Value::Integer((order == self.0).into()))
    }
}

impl Formula for Both {
    fn evaluate<'a>(&'a self, row: &[Value<'a>]) -> Value<'a> {
        Value::Integer((self.0.holds(row) && self.1.holds(row)).into())
    }
}
