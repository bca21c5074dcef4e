//! Usage: query ROUNDS SEED. Makes up a table of orders, and answers questions about it.
use std::fmt::Write;
use table::{totals, Table, Value};

const REGIONS: [&str; 5] = ["north", "south", "east", "west", "abroad"];

/// Which rows count, and what each adds.
const QUESTIONS: [(&str, &str); 5] = [
    ("price * count > 900 & day < 340", "price * count - discount"),
    ("region = north & count > 1", "price * count"),
    ("day / 7 > 2 & count + day > 30 & price > 5", "count * 3 + day / 30"),
    ("discount > 0", "discount / price * 100"),
    ("price - discount > 20 & count < 19", "price - discount"),
];

fn orders(mut seed: u64) -> String {
    let mut below = |limit: u64| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) % limit
    };
    let mut text = String::from("day,region,count,price,discount\n");
    for row in 0..2000 {
        let region = REGIONS[below(5).min(below(5)) as usize];
        let (day, count, price) = (row * 365 / 2000, 1 + below(20), below(50000));
        let discount = if below(50) == 0 { String::new() } else { below(20).to_string() };
        writeln!(text, "{day},{region},{count},{}.{:02},{discount}", price / 100, price % 100).unwrap();
    }
    text
}

#[inline(never)]
fn answer(table: &Table, condition: &'static str, amount: &'static str) -> f64 {
    let condition = formula::parse(condition, &table.columns).expect("a condition");
    let amount = formula::parse(amount, &table.columns).expect("an amount");
    let (mut by_region, mut by_month) = (Vec::new(), Vec::new());
    for row in table.rows.iter().filter(|row| condition.holds(row)) {
        let amount = amount.evaluate(row).number().filter(|amount| amount.is_finite());
        if let (Value::Integer(day), Value::Text(region), Some(amount)) = (row[0], row[1], amount) {
            by_region.push((region, amount));
            by_month.push((day / 31, amount));
        }
    }
    let best_region = totals(by_region).into_values().fold(0.0, f64::max);
    best_region + totals(by_month).into_values().fold(0.0, f64::max)
}

fn main() {
    let mut numbers = std::env::args().skip(1).map(|word| word.parse().expect("a number"));
    let (rounds, seed): (u64, u64) = numbers.next().zip(numbers.next()).expect("ROUNDS SEED");
    let mut sum = 0.0;
    for round in 0..rounds {
        let text = orders(seed + round);
        let table = Table::parse(&text);
        for (condition, amount) in QUESTIONS.iter().cycle().take(20) {
            sum += answer(&table, condition, amount);
        }
    }
    println!("{sum:.0}");
}
