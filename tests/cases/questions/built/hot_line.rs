// Right answer: the marked line is the hottest of this file. Its time is in the iterators of the
// standard library.
use std::collections::HashMap;
use std::thread;

struct Record {
    id: u64,
    name: String,
    score: f64,
}

fn load(count: u64) -> Vec<Record> {
    (0..count)
        .map(|i| Record { id: i * 7919 % 100003, name: format!("u{}", i % 500), score: i as f64 })
        .collect()
}

fn analyse(records: &[Record], banned: &Vec<u64>) -> f64 {
    let mut by_name: HashMap<String, f64> = HashMap::new();
    records
        .iter()
        .filter(|record| !banned.iter().any(|id| *id == record.id)) // HOT
        .map(|record| (record.name.clone(), record.score.sqrt()))
        .for_each(|(name, score)| *by_name.entry(name).or_default() += score);
    by_name.values().sum()
}

fn work() -> f64 {
    let banned: Vec<u64> = (0..2000).map(|i| i * 31).collect();
    (0..3).map(|_| analyse(&load(60000), &banned)).sum()
}

fn main() {
    let workers: Vec<_> = (0..2)
        .map(|n| thread::Builder::new().name(format!("worker-{n}")).spawn(work).unwrap())
        .collect();
    println!("{}", workers.into_iter().map(|worker| worker.join().unwrap()).sum::<f64>());
}
