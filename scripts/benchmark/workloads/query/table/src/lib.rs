//! Rows of values, read from comma-separated text, and totals by key.
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(&'a str),
}

impl<'a> Value<'a> {
    pub fn parse(field: &'a str) -> Self {
        match field.as_bytes().first() {
            None => Value::Null,
            Some(b'0'..=b'9' | b'-') => field
                .parse()
                .map(Value::Integer)
                .or_else(|_| field.parse().map(Value::Real))
                .unwrap_or(Value::Text(field)),
            Some(_) => Value::Text(field),
        }
    }

    pub fn number(self) -> Option<f64> {
        match self {
            Value::Integer(integer) => Some(integer as f64),
            Value::Real(real) => Some(real),
            Value::Null | Value::Text(_) => None,
        }
    }
}

pub struct Table<'a> {
    pub columns: Vec<&'a str>,
    pub rows: Vec<Vec<Value<'a>>>,
}

impl<'a> Table<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut lines = text.lines();
        let columns = lines.next().unwrap_or("").split(',').collect();
        let rows = lines.map(|line| line.split(',').map(Value::parse).collect());
        Table { columns, rows: rows.collect() }
    }
}

/// Each type of key makes another instance of this function.
#[inline(never)]
pub fn totals<K: Ord>(pairs: Vec<(K, f64)>) -> BTreeMap<K, f64> {
    let mut totals = BTreeMap::new();
    for (key, amount) in pairs {
        *totals.entry(key).or_insert(0.0) += amount;
    }
    totals
}
